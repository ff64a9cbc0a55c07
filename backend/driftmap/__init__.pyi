from . import fields as fields
from . import readers as readers
from . import series as series
from . import synthetic as synthetic
from . import systems as systems
from .client.client import Client as Client
from .core.errors import DriftmapError as DriftmapError
from .core.errors import InputError as InputError
from .fields import estimate as estimate
from .fields import estimate_joint as estimate_joint
from .fields.cells import estimate_cells as estimate_cells
from .fields.forecast import forecast as forecast
from .plotting import methods_paragraph as methods_paragraph
from .plotting import plot as plot
from .readers import open as open
from .series import fit as fit
from .systems import fit_system as fit_system

__version__: str
