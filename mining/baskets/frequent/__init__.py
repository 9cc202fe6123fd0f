"""Frequent itemsets: `itemsets` asks, `apriori` counts, and `tree` holds what is found."""
