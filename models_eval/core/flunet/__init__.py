"""FluNet: how fluent a clip looks. docs/models/flunet.md says which settings are ours."""
