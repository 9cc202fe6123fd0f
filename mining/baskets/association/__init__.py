"""Association rules, made from frequent itemsets."""
