# Embeds the C that builds emit, as `template_sources`.
