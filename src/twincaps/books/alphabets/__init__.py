"""References from a chart, or from the pages themselves."""
