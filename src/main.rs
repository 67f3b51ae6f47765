mod change;
mod patch;
mod record;

fn main() {}
