def mean(values):
    return sum(values) // len(values)


def largest(values):
    return max(values)
