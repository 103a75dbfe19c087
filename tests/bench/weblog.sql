-- Queries over the table that weblog.py makes. It also gives the values of the parameters, such as $site.

-- Q01 All rows
SELECT count(*) FROM views;

-- Q02 A rare flag
SELECT count(*) FROM views WHERE ad_engine <> 0;

-- Q03 Sums of narrow columns, one with nulls
SELECT sum(is_refresh), count(load_ms), avg(load_ms), avg(screen_width) FROM views;

-- Q04 A sum that needs 128 bits
SELECT avg(user_id) FROM views;

-- Q05 Distinct integers
SELECT count(DISTINCT user_id) FROM views;

-- Q06 Distinct texts
SELECT count(DISTINCT search_phrase) FROM views;

-- Q07 The span of the log
SELECT min(event_time), max(event_time), max(event_date) FROM views;

-- Q08 Few groups of few rows
SELECT ad_engine, count(*) AS clicks FROM views WHERE ad_engine <> 0 GROUP BY ad_engine ORDER BY clicks DESC;

-- Q09 Distinct users in thousands of groups
SELECT region_id, count(DISTINCT user_id) AS users FROM views GROUP BY region_id ORDER BY users DESC LIMIT 10;

-- Q10 The same beside plain aggregates
SELECT region_id, count(*) AS total, sum(is_link), avg(window_width), count(DISTINCT user_id)
FROM views GROUP BY region_id ORDER BY total DESC LIMIT 10;

-- Q11 Distinct users by a short text
SELECT phone_brand, phone_model, count(DISTINCT user_id) AS users
FROM views WHERE phone_model <> '' GROUP BY phone_brand, phone_model ORDER BY users DESC LIMIT 10;

-- Q12 Two distinct counts at once
SELECT event_date, count(DISTINCT user_id), count(DISTINCT client_ip) FROM views GROUP BY event_date ORDER BY event_date;

-- Q13 Top phrases
SELECT search_phrase, count(*) AS total
FROM views WHERE search_phrase <> '' GROUP BY search_phrase ORDER BY total DESC LIMIT 10;

-- Q14 Top phrases by distinct users
SELECT search_phrase, count(DISTINCT user_id) AS users
FROM views WHERE search_phrase <> '' GROUP BY search_phrase ORDER BY users DESC LIMIT 10;

-- Q15 A number and a text as the key
SELECT search_engine, search_phrase, count(*) AS total
FROM views WHERE search_phrase <> '' GROUP BY search_engine, search_phrase ORDER BY total DESC LIMIT 10;

-- Q16 Top users
SELECT user_id, count(*) AS total FROM views GROUP BY user_id ORDER BY total DESC LIMIT 10;

-- Q17 A wide number and a text as the key
SELECT user_id, search_phrase, count(*) AS total
FROM views GROUP BY user_id, search_phrase ORDER BY total DESC LIMIT 10;

-- Q18 Any ten of many groups
SELECT client_ip, search_phrase, count(*) FROM views GROUP BY client_ip, search_phrase LIMIT 10;

-- Q19 Three keys, one computed
SELECT user_id, extract(minute FROM event_time) AS at_minute, search_phrase, count(*) AS total
FROM views GROUP BY user_id, at_minute, search_phrase ORDER BY total DESC LIMIT 10;

-- Q20 One user's views
SELECT event_id, event_time FROM views WHERE user_id = $user ORDER BY event_time;

-- Q21 A rare word in the URL
SELECT count(*) FROM views WHERE url LIKE '%$rare_word%';

-- Q22 The searches that led to such pages
SELECT search_phrase, min(url), count(*) AS total
FROM views WHERE url LIKE '%$rare_word%' AND search_phrase <> '' GROUP BY search_phrase ORDER BY total DESC LIMIT 10;

-- Q23 Patterns on two long texts
SELECT search_phrase, min(url), max(title), count(*) AS total, count(DISTINCT user_id)
FROM views WHERE title LIKE '%$common_word%' AND url NOT LIKE '%.org/%' AND search_phrase <> ''
GROUP BY search_phrase ORDER BY total DESC LIMIT 10;

-- Q24 Whole rows of the first matches
SELECT * FROM views WHERE url LIKE '%$rare_word%' ORDER BY event_time LIMIT 10;

-- Q25 The latest searches
SELECT search_phrase, event_time FROM views WHERE search_phrase <> '' ORDER BY event_time DESC LIMIT 10;

-- Q26 Top-N by a text
SELECT search_phrase FROM views WHERE search_phrase <> '' ORDER BY search_phrase LIMIT 10;

-- Q27 Whole rows of the slowest views
SELECT * FROM views WHERE load_ms IS NOT NULL ORDER BY load_ms DESC, title LIMIT 20;

-- Q28 The length of a long text, with HAVING
SELECT site_id, avg(length(url)) AS mean_length, count(*)
FROM views WHERE url <> '' GROUP BY site_id HAVING count(*) > 5000 ORDER BY mean_length DESC LIMIT 25;

-- Q29 A key from a regular expression
SELECT regexp_replace(referrer, '^https?://(?:www\.|m\.)?([^/]+)/.*$', '\1') AS host,
       avg(length(referrer)) AS mean_length, count(*), min(referrer)
FROM views WHERE referrer <> '' GROUP BY host HAVING count(*) > 5000 ORDER BY mean_length DESC LIMIT 25;

-- Q30 Many sums of one column
SELECT sum(window_width), sum(window_width + 1), sum(window_width + 2), sum(window_width + 3),
       sum(window_width + 4), sum(window_width + 5), sum(window_width + 6), sum(window_width + 7),
       sum(window_width + 8), sum(window_width + 9), sum(window_width + 10), sum(window_width + 11),
       sum(window_width - 1), sum(window_width - 2), sum(window_width - 3), sum(window_width - 4),
       sum(window_width * 2), sum(window_width * 3), sum(window_width * 4), sum(window_width * 5)
FROM views;

-- Q31 Two numbers as the key, under a filter
SELECT search_engine, client_ip, count(*) AS total, sum(is_refresh), avg(screen_width)
FROM views WHERE search_phrase <> '' GROUP BY search_engine, client_ip ORDER BY total DESC LIMIT 10;

-- Q32 Nearly unique keys, under a filter
SELECT event_id, client_ip, count(*) AS total, sum(is_refresh), avg(screen_width)
FROM views WHERE search_phrase <> '' GROUP BY event_id, client_ip ORDER BY total DESC LIMIT 10;

-- Q33 Nearly unique keys
SELECT event_id, client_ip, count(*) AS total, sum(is_refresh), avg(screen_width)
FROM views GROUP BY event_id, client_ip ORDER BY total DESC LIMIT 10;

-- Q34 Top URLs
SELECT url, count(*) AS total FROM views GROUP BY url ORDER BY total DESC LIMIT 10;

-- Q35 Top titles, beside a constant key
SELECT 1 AS one, title, count(*) AS total FROM views GROUP BY 1, title ORDER BY total DESC LIMIT 10;

-- Q36 Keys that follow from the first
SELECT client_ip, client_ip / 256 AS network, client_ip % 256 AS machine, count(*) AS total
FROM views GROUP BY client_ip, network, machine ORDER BY total DESC LIMIT 10;

-- Q37 A site's dashboard: pages
SELECT url, count(*) AS total FROM views
WHERE site_id = $site AND event_date BETWEEN '2025-03-01' AND '2025-03-28' AND is_refresh = 0 AND url <> ''
GROUP BY url ORDER BY total DESC LIMIT 10;

-- Q38 A site's dashboard: titles
SELECT title, count(*) AS total FROM views
WHERE site_id = $site AND event_date BETWEEN '2025-03-08' AND '2025-03-21' AND is_refresh = 0 AND status = 200
GROUP BY title ORDER BY total DESC LIMIT 10;

-- Q39 A site's dashboard: a later page of links
SELECT url, count(*) AS total FROM views
WHERE site_id = $site AND event_date BETWEEN '2025-03-01' AND '2025-03-28' AND is_link <> 0
GROUP BY url ORDER BY total DESC LIMIT 10 OFFSET 500;

-- Q40 A site's dashboard: from where to where
SELECT traffic_source, search_engine, CASE WHEN search_engine = 0 AND ad_engine = 0 THEN referrer ELSE '' END AS origin,
       url, count(*) AS total
FROM views WHERE site_id = $site AND event_date BETWEEN '2025-03-01' AND '2025-03-28' AND is_refresh = 0
GROUP BY traffic_source, search_engine, origin, url ORDER BY total DESC LIMIT 10 OFFSET 1000;

-- Q41 A site's dashboard: where one page leads
SELECT url_hash, event_date, count(*) AS total FROM views
WHERE site_id = $site AND traffic_source IN (-1, 6) AND referrer_hash = $page
GROUP BY url_hash, event_date ORDER BY total DESC LIMIT 10 OFFSET 100;

-- Q42 A site's dashboard: one page's windows
SELECT window_width, window_height, count(*) AS total FROM views
WHERE site_id = $site AND is_refresh = 0 AND url_hash = $page
GROUP BY window_width, window_height ORDER BY total DESC LIMIT 10 OFFSET 200;

-- Q43 A site's dashboard: views by the minute
SELECT date_trunc('minute', event_time) AS at_minute, count(*) FROM views
WHERE site_id = $site AND event_date BETWEEN '2025-03-14' AND '2025-03-15' AND is_refresh = 0
GROUP BY at_minute ORDER BY at_minute LIMIT 10 OFFSET 500;

-- Q44 A pattern in any case
SELECT status, count(*) FROM views WHERE title ILIKE '%$rare_word%' GROUP BY status ORDER BY status;

-- Q45 A key cut from a long text
SELECT split_part(url, '/', 4) AS section, count(*) AS total, avg(load_ms)
FROM views WHERE status >= 400 GROUP BY section ORDER BY total DESC LIMIT 10;
