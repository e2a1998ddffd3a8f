select id, price, cast(day as timestamp) as changed from stock.items
