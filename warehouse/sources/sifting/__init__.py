"""Tell a table's header and rows from the titles, notes and totals around them."""
