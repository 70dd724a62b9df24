site_name: NNUE concept testbed
site_dir: build/manual
use_directory_urls: false # so that the pages also open from a folder
strict: true
validation:
  omitted_files: warn
  anchors: warn
  unrecognized_links: warn
exclude_docs: generate.py
theme:
  name: readthedocs
  highlightjs: false
extra_css: [style.css]
nav:
  - index.md
  - Tutorial: [tutorial.md]
  - How-to guides: [install.md, experiments.md, nets.md, engines.md, python.md, machines.md, developing.md]
  - Reference: [commands.md, profiles.md, concepts.md, api.md, files.md]
  - Methods: [statistics.md, methods.md, results.md]
