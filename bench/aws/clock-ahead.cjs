// Loaded into the sweeper, so that it verifies at once the events that it would leave for later.
const { now } = Date;
Date.now = () => now() + Number(process.env.CLOCK_AHEAD_MS);
