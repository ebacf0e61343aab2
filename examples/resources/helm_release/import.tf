import {
  to = helm_release.db
  id = "data/db"
  # Or, in Terraform 1.12 and later:
  # identity = { namespace = "data", release_name = "db" }
}
