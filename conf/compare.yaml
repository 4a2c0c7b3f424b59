# sparkenc compare --config conf/compare.yaml
input: examples/data/orders.csv
label: bought
columns: [shop, city, channel]
report: build/orders/report.html
overwrite: true
