# Runs on the cluster that KUBE_CONFIG_PATH names.

variables {
  namespace = "module-test"
}

run "installs_in_order" {
  assert {
    condition     = output.ready
    error_message = "Both releases should be ready."
  }
}

run "upgrades_the_application_alone" {
  variables {
    application = { values = ["partitions: 4"] }
  }

  assert {
    condition     = helm_release.application.metadata.revision == 2 && helm_release.operator.metadata.revision == 1
    error_message = "Only the application should have a new revision."
  }
}
