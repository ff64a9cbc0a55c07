"""Each chart once, as Plotly's JSON, for the dashboard and for notebooks."""
