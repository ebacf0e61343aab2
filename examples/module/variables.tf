variable "namespace" {
  description = "Where both releases go."
  type        = string
}

variable "operator" {
  description = "The operator's chart. Defaults to the sample in charts/."
  type        = object({ repository = optional(string), chart = optional(string), version = optional(string), values = optional(list(string)) })
  default     = {}
}

variable "application" {
  description = "The application's chart. Defaults to the sample in charts/."
  type        = object({ repository = optional(string), chart = optional(string), version = optional(string), values = optional(list(string)) })
  default     = {}
}
