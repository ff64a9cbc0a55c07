"""The time axis and the latitude-longitude grid: typed dates, steps, periods, boxes and coasts."""
