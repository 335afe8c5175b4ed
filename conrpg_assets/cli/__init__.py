"""The `conrpg` command."""
