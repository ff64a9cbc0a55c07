from .options import TableOptions as TableOptions
from .reader import read_table as read_table
from .workbook import is_workbook as is_workbook
