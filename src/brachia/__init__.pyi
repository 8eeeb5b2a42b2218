from .errors import AnalysisError as AnalysisError
from .errors import BrachiaError as BrachiaError
from .errors import InputError as InputError
from .model import Model as Model

__version__: str
