# At most an hour on two cores. The settings' own defaults are this profile.
