"""The book reader's accuracy and speed."""
