module example.org/downhill

go 1.26.8
