SELECT event_id, level, satellite_name, other_name, tca, pc
FROM worklist
WHERE NOT acknowledged
ORDER BY urgency DESC, tca;

SELECT satellite_id, level, COUNT(*) AS alerts, COUNT(acknowledged_at) AS acknowledged
FROM alert_history
WHERE level <> 'low' AND raised_at >= '2027-01-01'
GROUP BY satellite_id, level
ORDER BY satellite_id, level;

SELECT series, time_to_tca_days, pc, miss_distance_m
FROM event_timeline
WHERE event_id = 1
ORDER BY series, time_to_tca_days DESC;

SELECT cutoff_level, COUNT(*) AS events, COUNT(*) FILTER (WHERE ended_high) AS ended_high
FROM forecast_outcome
WHERE ended_high IS NOT NULL AND NOT manoeuvred AND NOT simulated
GROUP BY cutoff_level
ORDER BY cutoff_level;

SELECT event_id, cutoff_risk, final_risk, probability
FROM forecast_outcome
WHERE ended_high AND cutoff_level IN ('low', 'review')
ORDER BY final_risk DESC;
