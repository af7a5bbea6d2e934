"""Tables as people save them: reading every cell as text, parsing values, writing safe CSV."""
