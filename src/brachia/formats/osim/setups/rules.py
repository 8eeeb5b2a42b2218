"""What becomes of each setting in OpenSim's set-up files. One that is not here is refused."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from brachia.errors import InputError
from brachia.formats.osim.elements import UNASSIGNED, naming, text_of
from brachia.formats.osim.values import Flag, Number, Value
from brachia.formats.xml import Element


@dataclass(frozen=True)
class Rules:
    honoured: str
    harmless: str = ""
    """These steer only OpenSim's own numerics and printing, or describe the job."""
    fixed: tuple[Value, ...] = ()
    """These must have their default value."""
    refused: Mapping[str, str] = field(default_factory=dict)
    """These must be empty. Each has what it asks for."""

    @property
    def names(self) -> list[str]:
        others = [*(value.tag for value in self.fixed), *self.refused]
        return [*self.honoured.split(), *self.harmless.split(), *others]


_RUN = """model_file replace_force_set force_set_files external_loads_file results_directory
    initial_time final_time AnalysisSet ControllerSet """
_INTEGRATOR = """output_precision maximum_number_of_integrator_steps maximum_integrator_step_size
    minimum_integrator_step_size integrator_fine_tolerance """
_OPTIMIZER = """optimizer_algorithm optimizer_derivative_dx numerical_derivative_step_size
    optimizer_convergence_criterion optimization_convergence_tolerance optimizer_max_iterations
    optimizer_print_level """
_EQUILIBRIUM = "solve_for_equilibrium_for_auxiliary_states "
_ANALYSIS = "on start_time end_time step_interval "
_LOAD_FILTER = Number("lowpass_cutoff_frequency_for_load_kinematics", -1.0)

TOOLS = {
    "ScaleTool": Rules("mass GenericModelMaker ModelScaler MarkerPlacer", "height age notes"),
    "InverseKinematicsTool": Rules(
        """model_file marker_file coordinate_file IKTaskSet time_range constraint_weight
        results_directory output_motion_file report_errors report_marker_locations""",
        "accuracy input_directory optimizer_algorithm include_markers",
    ),
    "InverseDynamicsTool": Rules(
        """model_file coordinates_file coordinates_in_degrees external_loads_file time_range
        lowpass_cutoff_frequency_for_coordinates forces_to_exclude results_directory
        output_gen_force_file""",
        "input_directory joints_to_report_body_forces output_body_forces_file",
    ),
    "AnalyzeTool": Rules(
        f"""{_RUN} {_EQUILIBRIUM} states_file coordinates_file
        lowpass_cutoff_frequency_for_coordinates""",
        f"{_INTEGRATOR} integrator_error_tolerance",
        (_LOAD_FILTER,),
        {"speeds_file": "speeds other than the motion's own"},
    ),
    "CMCTool": Rules(
        f"{_RUN} desired_kinematics_file lowpass_cutoff_frequency task_set_file constraints_file",
        f"""{_INTEGRATOR} {_OPTIMIZER} {_EQUILIBRIUM} integrator_error_tolerance cmc_time_window
        use_curvature_filter use_fast_optimization_target use_verbose_printing
        adjusted_com_body initial_time_for_com_adjustment final_time_for_com_adjustment
        compute_average_residuals output_model_file""",
        (_LOAD_FILTER, Flag("adjust_com_to_reduce_residuals", False), Flag("use_reflexes", False)),
        {
            "actuators_to_exclude": "actuators that tracking does not control",
            "desired_points_file": "the tracking of points",
            "rra_controls_file": "residuals bounded by an earlier run's",
        },
    ),
    "ForwardTool": Rules(
        f"{_RUN} {_EQUILIBRIUM} states_file controls_file integrator_error_tolerance",
        f"{_INTEGRATOR} use_specified_dt",
        (_LOAD_FILTER,),
    ),
}

PARTS = {
    "GenericModelMaker": Rules("model_file marker_set_file"),
    "ModelScaler": Rules(
        """apply scaling_order MeasurementSet ScaleSet marker_file time_range
        preserve_mass_distribution output_model_file output_scale_file""",
        "output_joint_file output_muscle_file",
    ),
    "MarkerPlacer": Rules(
        """apply IKTaskSet marker_file coordinate_file time_range output_motion_file
        output_model_file output_marker_file""",
        "max_marker_movement optimizer_algorithm output_joint_file output_muscle_file",
    ),
    "StaticOptimization": Rules(
        f"{_ANALYSIS} use_muscle_physiology",
        f"{_OPTIMIZER} in_degrees",
        (Flag("use_model_force_set", True), Number("activation_exponent", 2.0)),
    ),
    "MuscleAnalysis": Rules(
        f"{_ANALYSIS} muscle_list moment_arm_coordinate_list compute_moments", "in_degrees"
    ),
    "JointReaction": Rules(
        f"{_ANALYSIS} forces_file joint_names apply_on_bodies express_in_frame", "in_degrees"
    ),
    "Kinematics": Rules(f"{_ANALYSIS} in_degrees coordinates"),
    "Actuation": Rules(_ANALYSIS, "in_degrees"),
    "ControlSetController": Rules("enabled controls_file", "actuator_list socket_actuators"),
    "CMC_TaskSet": Rules("objects", "datafile"),
    "CMC_Joint": Rules(
        "on active weight coordinate", "kp kv ka limit wrt_body express_body r0 r1 r2"
    ),
}

RULES = TOOLS | PARTS

MEMBERS = {
    "IKMarkerTask": Rules("apply weight"),
    "IKCoordinateTask": Rules("apply weight value_type value"),
    "Measurement": Rules("apply MarkerPairSet BodyScaleSet"),
    "MarkerPair": Rules("markers"),
    "BodyScale": Rules("axes"),
    "Scale": Rules("apply segment scales"),
}
"""Of the sets that Scale and IK read. No change from the command line reaches these."""


def check_settings(element: Element) -> None:
    """Refuse any setting of a tool, or of a part of one, that would otherwise be ignored."""
    rules = (RULES | MEMBERS)[element.tag]
    with naming(element.tag):
        if name := element.get("file", "").strip():
            raise InputError(
                f"its settings are in {name}; Brachia follows such links only for sets"
            )
        for value in rules.fixed:
            if value.get(element) != value.default:
                raise InputError(
                    f"<{value.tag}> is {text_of(element, value.tag)}, and Brachia supports "
                    f"only {value.show(value.default)}"
                )
        for setting in filter(_is_set, element):
            if next(setting.itersiblings(setting.tag, preceding=True), None) is not None:
                raise InputError(f"<{setting.tag}> is there twice; keep one")
            if feature := rules.refused.get(setting.tag):
                raise InputError(f"<{setting.tag}> asks for {feature}, which Brachia cannot give")
            if setting.tag not in rules.names:
                raise InputError(f"Brachia does not know <{setting.tag}>, and will not ignore it")


def _is_set(setting: Element) -> bool:
    text = setting.text or setting.get("file", "")
    return len(setting) > 0 or text.strip() not in UNASSIGNED
