"""The Dataset tab's page for a team: volunteers, hand-outs, the server, conflicts and agreement."""
