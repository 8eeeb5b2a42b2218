from .errors import AnalysisError as AnalysisError
from .errors import BrachiaError as BrachiaError
from .errors import InputError as InputError
from .formats.recordings import read_markers as read_markers
from .formats.recordings import read_table as read_table
from .model import Model as Model
from .signals.markers import Markers as Markers
from .signals.table import Table as Table

__version__: str
from .analysis.batch import simulate_batch as simulate_batch
from .analysis.geometry import muscle_geometry as muscle_geometry
from .analysis.id import inverse_dynamics as inverse_dynamics
from .analysis.scale import scale as scale
from .analysis.simulate import simulate as simulate
from .analysis.so import static_optimization as static_optimization
from .analysis.states import initial_state as initial_state
from .analysis.track import track as track
from .errors import ResultWarning as ResultWarning
from .analysis.ik import inverse_kinematics as inverse_kinematics
from .formats.osim import load_model as load_model
from .formats.osim import save_model as save_model
from .formats.osim import with_external_loads as with_external_loads
from .formats.osim import with_force_set as with_force_set
from .formats.osim import with_marker_set as with_marker_set
from .model.hand import hand as hand
