"""Every limit past which input is refused, and the bounds that the manual states.

Import the module, not its names, so that a limit has one value wherever it is checked.
"""

from driftmap.core.errors import LimitError


def require_at_most(count: float, limit: int, what: str, cure: str, field: str | None = None) -> None:
    """Refuse a count that is past its limit. ``what`` names the things counted, as in "Files in a.zip"."""
    if count > limit:
        raise LimitError(f"{what}: {count:,.0f}, and the limit is {limit:,}. {cure}", field)


# Gridded files: each limit is above the 44-year North Atlantic record and a global 0.25 degree grid.
MAX_FILES = 200_000
MAX_CELLS = 10_000_000
MAX_AXIS_CELLS = 40_000  # of a grid that is given as lists
MAX_TIMES = 20_000_000
MAX_VARIABLES = 2_000
MAX_FIELDS_IN_VARIABLE = 20_000  # its levels, times its members, times its forecast steps
MAX_FIELDS_IN_FILE = 40_000
MAX_ZARR_METADATA_BYTES = 2**26  # in one of its files, which is parsed whole
MAX_VALUES = 2 * 10**11
MAX_CHUNK_BYTES = 500 * 10**6  # a stored chunk is inflated whole

# Archives: a small file must not fill the disk.
MAX_ARCHIVE_DEPTH = 3
MAX_UNPACKED_BYTES = 200 * 10**9
MAX_EXPANSION = 200  # times the packed size
ALWAYS_UNPACKED_BYTES = 500 * 10**6  # whatever the packed size

# Tables, which are held in memory.
MAX_TEXT_BYTES = 256 * 2**20
MAX_TEXT_CELLS = 40_000_000
MAX_TEXTS = 3_000_000  # each takes ten times the memory of a number
MAX_ROWS = 12_000_000
MAX_COLUMNS = 1_000
MAX_LINE_LENGTH = 100_000
MAX_LINES_AROUND = 10_000  # of text above the rows, and again below them
MAX_WORKBOOK_BYTES = 512 * 2**20  # unpacked
MAX_WORKBOOK_MEMBERS = 10_000
MAX_SHEET_CELLS = 10_000_000
MAX_SHEET_EXTENT = 30_000_000  # cells, as estimated from the XML before the sheet is parsed

# Field methods: what a worker holds in memory, or finishes in hours.
MAX_STATES = 10_000
MAX_PIECEWISE_LINEAR_STATES = 1_000
MAX_JOINT_STATES = 24  # along each of two variables
MAX_WINDOW = 1_000_000  # steps
MAX_STEPS_BY_STATES = 2**26  # the result's table
MAX_WINDOW_BY_STATES = 2**22  # the sums that a window pools
MAX_MIXTURE_COMPONENTS = 8
MAX_SEMIPARAMETRIC_WINDOW_VALUES = 2**24  # EM needs them in memory together
MAX_SEMIPARAMETRIC_FITTED_VALUES = 2**37  # every window is refitted in full
MAX_HARMONICS = 12  # of a seasonal cycle

# Forecasts.
MIN_FORECAST_HISTORY = 30  # steps: fewer cannot be fitted and verified
MAX_FORECAST_HISTORY = 2**20  # earlier steps are not used
MAX_FORECAST_STEPS = 60
MAX_FORECAST_VALUES = 2**25  # cells times steps, held in memory

# Series, which are held in memory with their ensembles.
MIN_SERIES_INCREMENTS = 30
MAX_SERIES_VALUES = 20_000_000  # gaps included
MAX_MEMORY_STEPS = 500  # the MZ fit costs their square
MAX_MODEL_ORDER = 20  # EMR levels, and lags of the hybrid model's noise
MAX_SIMULATED_VALUES = 250_000_000
MAX_MEMBERS = 100_000
MAX_COMPARED_MEMBERS = 2_000  # each is as long as the series, for every model
MAX_PASSAGE_STEPS = 10**10  # over all members: minutes of work
MAX_MIXTURE_WINDOWS = 2_000_000
MAX_MIXTURE_INCREMENTS = 10**10  # over all windows
MAX_SYNTHETIC_VALUES = 2**30  # of a synthetic grid: 4 GiB
MAX_SYNTHETIC_STEPS = MAX_SERIES_VALUES

# Systems of several variables, whose regressions are held in memory.
MAX_SYSTEM_VARIABLES = 40  # series and modes together
MAX_SYSTEM_VALUES = 5_000_000  # times by variables, gaps included
MAX_SYSTEM_LEADS = 500
MAX_SYSTEM_FORECAST_VALUES = 2**26  # starts by leads by members by variables

# The server: one request must not exhaust its memory, its queue or its threads.
MAX_JSON_BYTES = 2**20
MAX_UPLOADED_FILES = 20_000
MAX_NAME_LENGTH = 200
MAX_SWEEP_JOBS = 200
MAX_JOBS_AT_ONCE = 10_000  # to cancel or delete
MAX_IMPORTS_PER_PERSON = 50  # unfinished: what one will store is not known until it ends
MAX_PAGE_ITEMS = 500
MAX_WAIT_SECONDS = 30  # less than a proxy's usual timeout

# Views of a result, which are sent in one answer.
MAX_POINTS = 1_000_000  # of a thinned series or a sample
MAX_JOBS_IN_A_CHART = 8  # one for each colour
MAX_PICTURE_ROWS = 20_000  # of time against latitude, longitude or state
MAX_TRANSITION_STATES = 2_000
MAX_CSV_ROWS = 20_000_000
MAX_SURROGATE_VALUES = 5_000_000
MAX_SURROGATE_MEMBERS = 5_000
MAX_PASSAGE_MEMBERS = 2_000

# Sign-in: guessing a password must be slow.
MIN_PASSWORD_LENGTH = 10
ATTEMPT_MINUTES = 5
MAX_ATTEMPTS_PER_NAME = 10
MAX_ATTEMPTS_PER_ADDRESS = 100  # a whole lab may come through one address
