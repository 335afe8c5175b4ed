-- What each feature adds to the score per standard deviation, and where its weight came from.
SELECT feature, round(weight, 3) AS weight, source FROM ranking_weights ORDER BY abs(weight) DESC
