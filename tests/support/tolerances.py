"""How closely Brachia must agree with OpenSim, each with its reason."""

# Both sides evaluate the same closed-form equations, so only rounding separates them.
EXACT = 1e-8

# Relative. Thelen's curves are tabulated to 1e-13, and the fibre's velocity amplifies that.
THELEN_MUSCLE = 1e-9
# In maximum forces. Smooth curves are tabulated to 1e-8, and OpenSim iterates for some velocities.
MUSCLE = 1e-6
# In maximum forces. Schutte's splines are tabulated to 1e-6, but for corners where they reach
# zero, and OpenSim's strength for them comes from an iteration that stops at 0.01 N.
SPLINE_MUSCLE = 1e-4
# In metres. OpenSim stops within 1e-8 of the maximum force, and for Schutte within 0.01 N.
EQUILIBRIUM, SCHUTTE_EQUILIBRIUM = 1e-8, 1e-6
# A filtered signal and its derivatives, relative to their peaks, 0.1 s away from the ends.
# OpenSim's filter starts up on a finite reflection of the record; ours has no start-up.
FILTERED_SIGNAL = 1e-3

# Relative. OpenSim writes a spline's points, and no other numbers, with six digits.
PRINTED = 1e-5
# Relative. Scale factors, masses and lengths are closed-form but for the closing of loops.
SCALING = 1e-6
# Relative. Fibres and tendons scale by a ratio of wrapped lengths, each within 0.05 mm.
WRAPPED_SCALING = 2e-4

# Relative excess of our weighted squared marker error over OpenSim's at accuracy 1e-9, by frame.
# Both minimise the same sum, so only where they stop separates them.
IK_COST = 1e-3
# Degrees. The tutorial's own angles came from a fit at accuracy 1e-5. A placement also takes out
# the fraction of a millimetre by which the tutorial's markers miss the model.
IK_TUTORIAL, IK_PLACED = 0.01, 0.1
# Degrees, against OpenSim at accuracy 1e-9; weakly determined angles are the last to settle.
IK_ANGLE = 0.05
# Metres, in the static pose that OpenSim's Scale tool found, which its file gives to eight digits.
PLACED_MARKER = 1e-6
# N·m, 0.1 s away from the ends, where the two filters start up differently.
FILTERED_TORQUE = 0.02
# OpenSim's optimizer differentiates by finite differences, and its splines end differently.
ACTIVATION = 0.005
# Degrees, over a second, against OpenSim at accuracy 1e-9. Only our step error remains.
SIMULATION = 0.01
# The same with wraps. OpenSim's moment arms over them are not quite the slopes of its lengths.
WRAPPED_SIMULATION = 2.0
# Metres, along the tutorial's motion. OpenSim's paths over ellipsoids are not quite the shortest.
TUTORIAL_LENGTH, TUTORIAL_MOMENT_ARM = 1e-4, 5e-4
# Metres. OpenSim finds how constrained coordinates move together by an iterative projection.
COUPLED_MOMENT_ARM = 1e-6

# In metres. OpenSim approximates helices, and takes plane sections of an ellipsoid for geodesics.
WRAPPED_LENGTH = 1e-4  # at the median; and everywhere along the tutorial's motion
WRAPPED_OUTLIER = 2e-3  # for nine in ten; docs/wrapping.md explains the rest
WRAPPED_MOMENT_ARM = 5e-4  # along the tutorial's motion
# Of each joint's peak torque. The filters differ in how they start.
SETUP_TORQUE = 0.01
# Activations, and forces over their peak. OpenSim's optimizer stops at 1e-4, and its moment arms
# over ellipsoids are not the slopes of its lengths.
SETUP_ACTIVATION = 0.02
# Degrees, without wraps, with both integrators at 1e-8.
SETUP_SIMULATION = 0.01
# Of each quantity's peak, without wraps. Simulations are compared between OpenSim's rows.
MUSCLE_ANALYSIS = 2e-3
