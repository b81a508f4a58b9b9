"""From line pictures to symbols and text, by matching runs of ink with references."""
