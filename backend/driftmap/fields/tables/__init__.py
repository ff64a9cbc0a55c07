"""The tables that gridded results offer to routes, figures and the dashboard, and their options."""
