"""Build the dimensions and the calendar, and find the member that each fact belongs to."""
