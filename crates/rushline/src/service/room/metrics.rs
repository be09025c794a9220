//! The room, as `/metrics` shows it.

use std::fmt;

use prometheus_client::{
    collector::Collector,
    encoding::{DescriptorEncoder, EncodeMetric},
    metrics::{MetricType, counter::ConstCounter, gauge::ConstGauge},
};

use super::Rooms;

impl fmt::Debug for Rooms {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("Rooms")
    }
}

/// Shows nothing once the room has been taken away.
impl Collector for Rooms {
    fn encode(&self, mut encoder: DescriptorEncoder<'_>) -> fmt::Result {
        let Some(active) = self.active() else { return Ok(()) };
        let (line, _) = active.room.keeper().view();
        let census = line.census();
        let gauges = [
            ("paced", "1 while the room follows the site's headroom", census.is_paced.into()),
            ("inside", "Slots taken or reserved", census.inside),
            ("called", "Slots reserved for someone who has not come yet", census.called),
            ("guests", "People let in by a link", census.guests),
            ("waiting", "People in line", census.waiting),
            ("asleep", "Silent people who still have a place", census.asleep),
            (
                "admitting",
                "0 while early, paused or stopped, or the origin is down",
                line.hold().is_none().into(),
            ),
        ];
        let capacity = ("capacity", "People who may be inside", census.capacity);
        for (name, help, value) in (!census.is_paced).then_some(capacity).into_iter().chain(gauges)
        {
            let metric = encoder.encode_descriptor(name, help, None, MetricType::Gauge)?;
            ConstGauge::new(value).encode(metric)?;
        }
        let help = "Requests that this node told to wait, or in observe mode would have";
        let metric = encoder.encode_descriptor("held", help, None, MetricType::Counter)?;
        ConstCounter::new(active.room.held()).encode(metric)
    }
}
