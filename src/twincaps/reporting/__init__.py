"""Tables, figures, HTML pages and W&B, all made from finished runs."""
