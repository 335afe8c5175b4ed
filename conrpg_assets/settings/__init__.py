"""What a run is asked to do: the settings, the profiles and their overrides."""
