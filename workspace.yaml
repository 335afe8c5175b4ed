load_from:
  - python_module: conrpg_assets.definitions
