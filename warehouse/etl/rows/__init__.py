"""Read stored text as the typed and cleaned rows of a fact or a dimension."""
