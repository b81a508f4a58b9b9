"""What a person does to a workspace. Each is one step to undo."""
