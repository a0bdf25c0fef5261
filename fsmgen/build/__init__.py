"""The shell around the compiler: settings, files, the cache and the build."""
