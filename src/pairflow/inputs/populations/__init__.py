"""Population tables as offices publish them, down to the rows that divide one population."""
