output "ready" {
  description = "Whether both releases are ready, as of the last refresh."
  value       = helm_release.operator.ready && helm_release.application.ready
}
