# Add this job to .gitlab-ci.yml, and fill in BETHINK_SOURCE.
shared-memories:
  # Not the slim image, which has no git.
  image: python:3.13
  variables:
    # Where pip finds Bethink, such as git+URL@COMMIT.
    BETHINK_SOURCE: ""
    GIT_DEPTH: "1"
  needs: []
  before_script:
    - python -m pip install --quiet "${BETHINK_SOURCE:?fill it in among the variables of this job}"
    # The checkout may belong to another user than the job's, and git would then refuse it.
    - git config --global --add safe.directory "$CI_PROJECT_DIR"
  script:
    - bethink check --shared --exit-code
