"""Who may use a product, on what terms, and what they have used."""
