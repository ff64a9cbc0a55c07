"""The conventions of ERA5, NCEP, OAFlux and other producers of heat fluxes, and the ERA5 download."""
