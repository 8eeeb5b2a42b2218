"""From a model's file to the model of one subject: added sets, scaling and what-if changes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self, cast

from brachia.analysis.markers.preparation import implied_vertical
from brachia.analysis.scaling.anthropometry import check_build
from brachia.analysis.scaling.scale import Scaling, scale
from brachia.errors import InputError
from brachia.formats import osim
from brachia.formats.osim.files import model_tree
from brachia.formats.xml import xml_bytes
from brachia.model import Model
from brachia.model.changes.scaling import UNSCALED
from brachia.model.frames import Vec3
from brachia.model.tasks import Pair
from brachia.signals.markers import Markers
from brachia.workflow.inputs import open_markers, open_set
from brachia.workflow.settings import Masses, Preparation, Settings
from brachia.workflow.summary import Source

_PLAUSIBLE_MASS_RATIO = 3.0


@dataclass(frozen=True)
class Subject:
    model: Model
    """Without external loads, which belong to a trial."""
    scaling: Scaling | None = None
    is_changed: bool = False
    """Whether the model differs from the one given."""
    source: Source | None = None
    """The file or built-in name that it came from."""
    unsized: Model | None = None
    """The model with its sets, before it was scaled or changed."""

    @property
    def is_sized(self) -> bool:
        """Whether a static trial or factors have given the size. A mass alone does not."""
        scaling = self.scaling
        return bool(scaling and (scaling.measurements or {*scaling.factors.values()} != {UNSCALED}))

    @property
    def notes(self) -> list[str]:
        """What was put right in the model's file, and what scaling found."""
        return [*self.model.notes, *(self.scaling.notes if self.scaling else ())]

    @cached_property
    def osim(self) -> bytes:
        """The model's file, which a study writes again for each trial."""
        return xml_bytes(model_tree(self.model))

    def with_model(self, model: Model) -> Self:
        return self if model is self.model else replace(self, model=model, is_changed=True)

    def changed(self, settings: Settings) -> Self:
        """With the settings' what-if changes."""
        model = self.model
        for muscle, factor in settings.strength.items():
            model = model.with_strength(muscle, factor)
        for muscle, change in settings.tendon_change.items():
            model = model.with_tendon_length(muscle, change=change)
        for name in settings.unlock:
            model = model.with_unlocked(name)
        for name in settings.lock:
            model = model.with_locked(name)
        if settings.hand_mass is not None:
            model = model.with_hand_mass(settings.hand_mass)
        return self.with_model(model)

    def scaled(self, factors: Mapping[str, Vec3], settings: Settings) -> Self:
        """Scaled by factors that a trial gave, with the what-if changes made again after that."""
        scaling = scale(self.unsized or self.model, factors=factors, **settings.given(Masses))
        return replace(self.with_model(scaling.model), scaling=scaling).changed(settings)

    def loaded(self, settings: Settings) -> Model:
        """The model, with the settings' external loads."""
        if settings.external_loads is None:
            return self.model
        return osim.with_external_loads(self.model, settings.external_loads)


def prepare_subject(
    source: Source | Model,
    settings: Settings,
    movements: Iterable[Markers] = (),
    guess_up: bool = False,
) -> Subject:
    """Marker and force sets are scaled with the model. What-if changes come after scaling."""
    generic = open_subject(source, settings.keep_inertias)
    return scale_subject(generic, settings, movements, guess_up).changed(settings)


def open_subject(source: Source | Model, keep_inertias: bool = False) -> Subject:
    if isinstance(source, Model):
        return Subject(source)
    return Subject(osim.load_model(source, keep_inertias=keep_inertias), source=source)


def scale_subject(
    generic: Subject, settings: Settings, movements: Iterable[Markers] = (), guess_up: bool = False
) -> Subject:
    """The `movements` are read only for a calibration. Without `guess_up`, the static trial's
    vertical is taken as a moving trial's is, whose fit refuses a wrong one."""
    model = generic.model
    if settings.marker_set:
        model = osim.with_marker_set(model, settings.marker_set)
    if settings.force_set:
        model = osim.with_force_set(model, settings.force_set)
    model = model.without(*settings.leave_out)
    scaling = (
        _calibrated(model, settings, movements)
        if settings.calibrates
        else _scaled(model, settings, guess_up)
    )
    return replace(
        generic.with_model(scaling.model if scaling else model), scaling=scaling, unsized=model
    )


def _calibrated(model: Model, settings: Settings, movements: Iterable[Markers]) -> Scaling:
    from brachia.analysis.calibration.calibrate import calibrate

    check_calibration(settings)
    if settings.static is None:
        raise InputError("calibration needs a static trial (--static)")
    calibration = calibrate(
        model,
        open_markers(settings.static, settings),
        movements,
        markers=settings.markers,
        weights=settings.marker_weights,
        start=settings.static_start,
        end=settings.static_end,
        **settings.given(Preparation, Masses),
    )
    return replace(calibration, notes=(*calibration.notes, *_doubts_on_mass(model, settings.mass)))


def check_calibration(settings: Settings) -> None:
    if settings.pairs or settings.measurements or settings.factors or settings.scale_set:
        raise InputError("calibration finds the scale factors, so it takes no pairs or factors")


def _scaled(model: Model, settings: Settings, guess_up: bool) -> Scaling | None:
    if settings.pairs and settings.measurements:
        raise InputError("give the pairs of markers or a file of measurements, not both")
    measurements = (
        osim.read_measurements(open_set(settings.measurements, "MeasurementSet"))
        if settings.measurements
        else None
    )
    factors = (
        osim.read_scale_factors(open_set(settings.scale_set, "ScaleSet"))
        if settings.scale_set
        else {}
    )
    wanted = (settings.static, settings.pairs, measurements, settings.factors, factors)
    check_build(settings.body_mass, settings.height)
    if not any(wanted) and settings.mass is None and settings.body_mass is None:
        return None
    static = open_markers(settings.static, settings) if settings.static else None
    options = settings.given(Preparation, Masses)
    if static and not (settings.up or guess_up):
        options["up"] = implied_vertical(model, static)
    scaling = scale(
        model,
        static,
        pairs={body: [cast(Pair, tuple(p)) for p in own] for body, own in settings.pairs.items()}
        or measurements,
        factors={**factors, **settings.factors},
        factors_first=settings.factors_first,
        start=settings.static_start,
        end=settings.static_end,
        fit_pose=settings.fit_pose,
        scale_constraints=settings.scale_constraints,
        **options,
    )
    read = [f"{static.label}: {note}" for note in static.notes] if static else []
    return replace(scaling, notes=(*read, *scaling.notes, *_doubts_on_mass(model, settings.mass)))


def _doubts_on_mass(model: Model, mass: float | None) -> list[str]:
    own = sum(body.mass for body in model.bodies)
    if mass is None or mass < _PLAUSIBLE_MASS_RATIO * own:
        return []
    return [
        f"the model weighed {own:.3g} kg and now weighs {mass:g}; the mass to give is that of the "
        "bodies in the model, which for an arm is not the whole subject's (that is --body-mass)"
    ]
