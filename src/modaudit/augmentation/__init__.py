"""Training rows that repair what an audit finds: a table's texts, and twins of them."""
