mean: {resolved: true, tested: true, failed: []}
