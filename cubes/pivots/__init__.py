"""Cross tables: whole ones with subtotals, and the explorer's, whose headings open in place."""
