"""The set-up files of OpenSim's tools: their settings, their tasks, and what the tools write."""
