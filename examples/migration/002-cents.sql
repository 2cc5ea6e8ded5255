-- The primary key makes a second application fail, before it changes anything.
INSERT INTO shop.migrations (version) VALUES (2);

ALTER TABLE shop.orders RENAME dollars TO cents;
ALTER TABLE shop.orders ALTER cents TYPE bigint USING cents * 100;
