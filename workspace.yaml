load_from:
  - python_module:
      module_name: conrpg_assets.definitions
      location_name: conrpg
